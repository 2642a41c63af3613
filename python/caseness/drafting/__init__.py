"""`caseness init`: looks at the files in a folder, and drafts their caseness.yaml."""
