"""The web pages for analysts. They are thin over the operations and gold."""
