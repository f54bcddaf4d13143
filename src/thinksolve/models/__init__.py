"""From a spec or a LangChain model to replies, down one call path. Internal."""
