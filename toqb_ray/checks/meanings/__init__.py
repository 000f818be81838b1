"""Does a text say what a meaning does, and no more?"""
