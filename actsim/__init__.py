"""Does the loop work with the actuator that you can really buy?"""
