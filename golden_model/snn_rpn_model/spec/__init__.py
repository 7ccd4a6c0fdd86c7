"""What the model and the hardware share: configuration, constants and formats. No arithmetic on spikes."""
