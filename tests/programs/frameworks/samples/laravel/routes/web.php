<?php

use App\Http\Controllers\OrderController;
use Illuminate\Support\Facades\Route;

Route::get('/', fn (): string => 'Shop');
Route::get('orders/{order}', [OrderController::class, 'show'])->whereNumber('order')->name('orders.show');
Route::put('orders/{order}', [OrderController::class, 'update'])->name('orders.update');
Route::post('orders/{order:code}/refund', [OrderController::class, 'refund'])
    ->middleware('can:refund,order')
    ->name('orders.refund');
