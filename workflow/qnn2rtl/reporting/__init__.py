"""A finished sweep as a table, figures and one web page."""
