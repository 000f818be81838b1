"""Is this candidate faithful? Which passing one is best?"""
