//! Writes images, maps, figures and pages.
