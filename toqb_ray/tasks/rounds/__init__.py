"""One item's requests: generating candidates, judging them and retrying. No I/O: the engine sends them."""
