"""A replay of real models' recorded per-row results. tables/NOTICE gives their source."""
