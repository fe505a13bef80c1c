"""The main window around the panels: menus, bars and dialogs."""
