"""Running trained disparity networks on whole light fields, and exporting them."""
