"""Speed and accuracy, side by side with other tools. Run: python -m benchmarks DATA."""
