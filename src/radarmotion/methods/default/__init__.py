"""The default method: a pretrained encoder, and closed-form heads on augmented examples."""
