"""One script a transition. Each is sent with prelude.lua in front of it."""
