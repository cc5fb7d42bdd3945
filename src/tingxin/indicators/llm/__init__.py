"""Reading indicators with an LLM on any OpenAI-compatible server."""
