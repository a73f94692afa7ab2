"""Takes in videos and documents, each as the images of its shots or pages."""
