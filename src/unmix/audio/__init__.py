"""Sound: sources that reach the microphones late and with echoes, or in a plain mix."""
