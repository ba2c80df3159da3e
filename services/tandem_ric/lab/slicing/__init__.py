"""Training slice models, and measuring them against rules and other learners."""
