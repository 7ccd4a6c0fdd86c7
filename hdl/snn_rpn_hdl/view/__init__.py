"""From the sensor's pixels to the network's: flips, masks, a region and binning."""
