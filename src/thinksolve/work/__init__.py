"""Reading the working around an answer: plans, steps and verdicts. Internal."""
