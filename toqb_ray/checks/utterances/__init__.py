"""Does a description say what one sentence of a dialogue means, and stand alone?"""
