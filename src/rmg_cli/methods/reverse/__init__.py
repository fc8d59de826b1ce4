"""Reverse prediction: the one alternating solver behind ORP, KORP, OORP, KOORP and LOORP."""
