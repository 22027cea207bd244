"""Light probes and reflections: where they go, and what they hold. Y is up here, as in the engines that read them."""
