"""Gets a kernel's PTX, SASS or assembly as text. Every file here is part of its cell's digest."""
