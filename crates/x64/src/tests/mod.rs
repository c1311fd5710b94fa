mod encoding;
mod patterns;
