mod bounds;
mod brute_force;
mod expressions;
mod runs;
mod specs;
