"""The paper's four methods: kernel ridge or support vector regression, on pixels or C1."""
