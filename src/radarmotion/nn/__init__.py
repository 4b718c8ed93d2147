"""What the learners share: encoders and the one training loop."""
