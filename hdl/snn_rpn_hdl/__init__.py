"""Vendor-neutral Amaranth for the network and its links."""
