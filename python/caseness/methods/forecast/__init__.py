"""Prasad et al. 2023: at each review, will this client have improved by the end of treatment?"""
