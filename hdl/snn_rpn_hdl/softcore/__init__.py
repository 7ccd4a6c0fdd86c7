"""The core with a RISC-V processor behind it, whose firmware clusters each frame. docs/softcore.md describes it."""
