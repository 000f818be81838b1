"""Does a query ask for what the user of a dialogue settled on, and no more?"""
