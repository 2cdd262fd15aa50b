"""Who benefits and whom to treat. Whatever is picked on some units is judged on others."""
