mod constants;
mod encoding;
mod patterns;
