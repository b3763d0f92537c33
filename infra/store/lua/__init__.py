"""One script a transition. Each is loaded after `prelude.lua`."""
