"""The methods, and the harness that validates them. Frames and arrays in, frames and arrays out."""
