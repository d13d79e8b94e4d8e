//! Reads files into a scene description.
