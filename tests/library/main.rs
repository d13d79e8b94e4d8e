//! Tests of the library, in one program so that it links once.

mod import;
mod modules;
mod multiple;
mod output;
mod pareto;
mod probe;
mod rare;
mod renderer;
