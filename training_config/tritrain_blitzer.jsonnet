// Tri-training from reviews of books to reviews of kitchen goods.
(import 'reviews.libsonnet')('books', 'kitchen')
