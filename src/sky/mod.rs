//! A clear sky and its sun.
