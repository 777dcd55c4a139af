"""The proven optimum: reduction by the prices, then branch and bound."""
