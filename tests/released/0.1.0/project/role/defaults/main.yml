user: app
