//! Looks up textures.
