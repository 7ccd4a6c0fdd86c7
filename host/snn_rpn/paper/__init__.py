"""The paper's experiments, on generated scenes or on labelled recordings."""
