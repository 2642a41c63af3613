"""Rethorst et al. 2017: who will remit, who will not respond, and for whom can we not say?"""
