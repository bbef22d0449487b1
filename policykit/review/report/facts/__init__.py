"""What the config shows beside the proofs: its work, its guardrails and its outside ties."""
