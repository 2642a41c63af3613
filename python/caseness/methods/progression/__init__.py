"""Orimaye et al. 2024: which people with depression in claims data go on to Alzheimer's disease?"""
