mod brute_force;
mod runs;
mod specs;
