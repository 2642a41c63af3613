"""Talbot et al. 2024: which one or two baseline facts predict response, and what is the rule of thumb?"""
