"""Turns texts into vectors, behind the keyword index and never in its way."""
