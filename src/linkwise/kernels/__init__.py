"""Compiled steps that several methods share: arrays in, arrays out."""
