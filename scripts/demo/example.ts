export const EXAMPLE = `"""A small inventory for a shop."""

from dataclasses import dataclass


@dataclass
class Item:
    name: str
    price: float
    quantity: int


class Inventory:
    """Keeps the items of one shop, and answers questions about them."""

    def __init__(self):
        self.items = []

    def add_item(self, item):
        self.items.append(item)

    def total_quantity(self):
        return sum(item.quantity for item in self.items)

    def find_item(self, name):
        for item in self.items:
            if item.name == name:
                return item
        return None

    def total_value(self):
        `;

export const TYPED_BEFORE_SLEEP = "return sum(item.pr";
export const TYPED_AFTER_WAKE = "ice *";
